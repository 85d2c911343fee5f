import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;

/** Threads that wait for known reasons, for ever. */
public class Waiting {
    static final Object monitor = new Object();
    static final ReentrantLock lock = new ReentrantLock();

    interface Job {
        void run() throws InterruptedException;
    }

    static Thread start(String name, Job job) {
        Thread thread = new Thread(() -> {
            try {
                job.run();
            } catch (InterruptedException e) {
                System.exit(1);
            }
        }, name);
        thread.start();
        return thread;
    }

    public static void main(String[] arguments) throws InterruptedException {
        lock.lock();
        synchronized (monitor) {
            Thread sleeper = start("w-sleep", () -> Thread.sleep(1000000));
            start("w-monitor", () -> {
                synchronized (monitor) {
                    monitor.notify();
                }
            });
            start("w-lock", lock::lock);
            start("w-latch", () -> new CountDownLatch(1).await());
            start("w-join", sleeper::join);
            Thread.sleep(200);
            System.out.println("ready");
            Thread.sleep(1000000);
        }
    }
}
