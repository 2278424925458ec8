// SPDX-License-Identifier: MIT
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.net.InetSocketAddress;

/** The JDK's HTTP server, with a handler that sleeps for /sleep and computes for /spin. */
public class Handler {
    static final ThreadMXBean CLOCK = ManagementFactory.getThreadMXBean();
    static volatile long sink;

    static void spin(long until) {
        while (CLOCK.getCurrentThreadCpuTime() < until)
            for (int i = 0; i < 20000; i++)
                sink += i;
    }

    static void handle(HttpExchange exchange) throws IOException {
        String path = exchange.getRequestURI().getPath();
        try {
            if (path.equals("/sleep"))
                Thread.sleep(700); // sleeps here
            if (path.equals("/spin"))
                spin(CLOCK.getCurrentThreadCpuTime() + 700000000); // spins here
        } catch (InterruptedException e) {
            throw new IOException(e);
        }
        exchange.sendResponseHeaders(204, -1);
        exchange.close();
    }

    public static void main(String[] arguments) throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 8081), 0);
        server.createContext("/", Handler::handle);
        server.start();
    }
}
