# SPDX-License-Identifier: MIT
# An HTTP server in which every request takes a mutex. /exclusive sleeps under it.
require 'socket'

mutex = Mutex.new
server = TCPServer.new('127.0.0.1', 8000)
loop do
  Thread.new(server.accept) do |client|
    path = client.readpartial(4096).split[1]
    finish = Time.now + 1
    nil while path == '/compute' && Time.now < finish
    4.times { Thread.pass } if path == '/yield'
    mutex.synchronize { sleep 0.7 if path == '/exclusive' }
    client.write("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
    client.close
  end
end
