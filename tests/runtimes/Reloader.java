// SPDX-License-Identifier: MIT
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/**
 * Loads and unloads two classes of one shape in turn, so that each one's code takes the other's place.
 * In each round it prints the class's name, and waits under its compiled method until a file exists.
 */
public class Reloader {
    static volatile String awaited;

    public static class Even implements Consumer<Runnable> {
        public void accept(Runnable work) {
            work.run();
        }
    }

    public static class Odd implements Consumer<Runnable> {
        public void accept(Runnable work) {
            work.run();
        }
    }

    static void maybeWait() {
        while (awaited != null && !Files.exists(Paths.get(awaited)))
            LockSupport.parkNanos(5000000);
    }

    @SuppressWarnings("unchecked")
    static void round(String name, int number) throws Exception {
        URL[] here = { Reloader.class.getProtectionDomain().getCodeSource().getLocation() };
        Consumer<Runnable> subject =
            (Consumer<Runnable>)new URLClassLoader(here, null).loadClass(name).getConstructor().newInstance();
        awaited = null;
        for (int i = 0; i < 1000; i++)
            subject.accept(Reloader::maybeWait);
        awaited = "round-" + number;
        System.out.println(Files.readSymbolicLink(Paths.get("/proc/thread-self")).getFileName() + " " + name);
        subject.accept(Reloader::maybeWait);
    }

    public static void main(String[] arguments) throws Exception {
        for (int number = 0;; number++) {
            round(number % 2 == 0 ? "Reloader$Even" : "Reloader$Odd", number);
            System.gc();
        }
    }
}
