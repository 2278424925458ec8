// SPDX-License-Identifier: MIT
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.ReentrantLock;

/** An HTTP server in which every request takes two locks. /lock and /park compute under one each. */
public class Shop {
	static final Object monitor = new Object();
	static final ReentrantLock lock = new ReentrantLock();
	static Object[] live;
	static volatile double sink;

	static void compute(long ms) {
		for (long until = System.nanoTime() + ms * 1000000; System.nanoTime() < until;)
			for (int i = 0; i < 1000; i++)
				sink += i;
	}

	static void handle(HttpExchange exchange) throws IOException {
		String path = exchange.getRequestURI().getPath();
		if (path.equals("/gc"))
			System.gc();
		try {
			if (path.equals("/sleep"))
				Thread.sleep(600);
		} catch (InterruptedException interrupted) {
			throw new IOException(interrupted);
		}
		synchronized (monitor) {
			compute(path.equals("/lock") ? 700 : 0);
		}
		lock.lock();
		compute(path.equals("/park") ? 700 : 0);
		lock.unlock();
		exchange.sendResponseHeaders(200, 2);
		exchange.getResponseBody().write("ok".getBytes());
		exchange.close();
	}

	public static void main(String[] arguments) throws IOException {
		for (int i = 0; i < 600000; i++)
			live = new Object[] { live };
		compute(200);
		HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 8000), 50);
		server.setExecutor(Executors.newFixedThreadPool(4));
		server.createContext("/", Shop::handle);
		server.start();
	}
}
