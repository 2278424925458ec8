// SPDX-License-Identifier: MIT
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntUnaryOperator;

/** Puts threads to sleep in interpreted, inlined and deoptimized frames, and keeps one busy. */
public class Sleepers {
    static volatile boolean armed;
    static volatile int sink;

    static String tid() throws Exception {
        return Files.readSymbolicLink(Paths.get("/proc/thread-self")).getFileName().toString();
    }

    /** Prints the thread's id and its stack as the JVM has it. */
    static int sleep() {
        StringBuilder line = new StringBuilder();
        for (StackTraceElement frame : new Throwable().getStackTrace())
            line.append(' ').append(frame.getClassName()).append('.').append(frame.getMethodName())
                .append(':').append(frame.getLineNumber());
        try {
            System.out.println(Thread.currentThread().getName() + " " + tid() + line);
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
        for (;;)
            LockSupport.park();
    }

    static int maybeSleep(int n) {
        return armed ? sleep() : n;
    }

    static int inner(int n) {
        n = n * 3;
        return maybeSleep(n) + 1;
    }

    static int outer(int n) {
        n += 7;


        return inner(n) * 2;
    }

    static class Shape {
        int area(int n) {
            return outer(n) + 1;
        }
    }

    /** Loading this makes the JVM give up the code that took Shape.area for the only one. */
    static class Square extends Shape {
        int area(int n) {
            return 0;
        }
    }

    static int measure(Shape shape, int n) {
        return shape.area(n) + 1;
    }

    static int fib(int n) {
        return n < 2 ? n : fib(n - 1) + fib(n - 2);
    }

    static int text(IntUnaryOperator[] steps) {
        StringBuilder builder = new StringBuilder();
        for (int i = 0; i < 2000; i++)
            builder.append(steps[i % 3].applyAsInt(i));
        return builder.toString().hashCode();
    }

    static void busy() throws Exception {
        IntUnaryOperator[] steps = { n -> n + 1, n -> n * 2, n -> n - 3 };
        System.out.println("busy " + tid());
        for (;;)
            sink = fib(18) + text(steps);
    }

    static void start(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.start();
        while (thread.getState() != Thread.State.WAITING)
            LockSupport.parkNanos(1000000);
    }

    public static void main(String[] arguments) throws Exception {
        Shape shape = new Shape();
        armed = true;
        start("interpreted", () -> outer(1));
        armed = false;
        for (int i = 0; i < 30000; i++)
            sink = measure(shape, i) + outer(i);
        armed = true;
        start("compiled", () -> outer(1));
        start("deoptimized", () -> measure(shape, 1));
        Class.forName("Sleepers$Square");
        busy();
    }
}
