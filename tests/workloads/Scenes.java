import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongUnaryOperator;
import java.util.stream.Collectors;
import javax.tools.ToolProvider;

/** Scenes SCENE WARM_UP_MILLISECONDS [FILE]: prints "ready" once warm, and never ends. */
public class Scenes {
    static volatile long sink;
    static String file; // a JNI library, or a source to compile in its own folder

    /** Each turn waits for two products, so its inlined copies are as fast at any alignment. */
    static long leaf(long x, int turns) {
        for (int i = 0; i < turns; i++) x = x * x * x + 7; // the hot line
        return x;
    }

    static long sixty(long x) {
        return leaf(x, 60000) + 1; // sixty's call
    }

    static long thirty(long x) {
        return leaf(x, 30000) + 2;
    }

    static long ten(long x) {
        return leaf(x, 10000) + 3;
    }

    /** java.util.Random would add frames to the chains that are judged. */
    static int random = 1;

    /** In a fixed order a round takes about 250 us, and could keep in step with a fixed timer. */
    static long split(long x) {
        for (int i = 0; i < 3; i++) {
            random = random * 1664525 + 1013904223;
            int choice = (random >>> 8) % 3;
            x = choice == 0 ? sixty(x) : choice == 1 ? thirty(x) : ten(x);
        }
        return x;
    }

    /** Each kind calls only the next, and each call site sees too many kinds to be inlined. */
    interface Step {
        long take(long x);
    }

    abstract static class Link implements Step {
        Link next;

        abstract long follow(long x);

        public long take(long x) {
            return follow(x) + 1;
        }
    }

    static class A extends Link {
        long follow(long x) {
            return pass(next, x) + 1;
        }
    }

    static class B extends Link {
        long follow(long x) {
            return pass(next, x) ^ 5;
        }
    }

    static class C extends Link {
        long follow(long x) {
            return x + 3;
        }
    }

    static class D extends Link {
        long follow(long x) {
            return x * 7;
        }
    }

    static class E implements Step {
        public long take(long x) {
            return x - 1;
        }
    }

    static class F implements Step {
        public long take(long x) {
            return x ^ 9;
        }
    }

    static long pass(Link link, long x) {
        return link.follow(x);
    }

    static Link linked(Link first, Link next) {
        first.next = next;
        return first;
    }

    static final Step[] STEPS = {linked(new A(), linked(new B(), new C())), new D(), new E(), new F()};

    static long virtual(long x) {
        for (int i = 0; i < 4000; i++) x = STEPS[i % 4].take(x);
        return x;
    }

    static long library(long x) {
        Map<String, List<Integer>> groups = new HashMap<>();
        for (int i = 0; i < 300; i++)
            groups.computeIfAbsent(String.format("k%d", i % 37), key -> new ArrayList<>()).add(i);
        String text = groups.keySet().stream().sorted().collect(Collectors.joining(","));
        try {
            Integer.parseInt(text);
        } catch (NumberFormatException expected) {
            x++;
        }
        return x + text.replaceAll("k(\\d)", "$1").getBytes(StandardCharsets.UTF_16).length;
    }

    static native long throughC(long x);

    static long calledFromC(long x) {
        return leaf(x, 20000);
    }

    static long jni(long x) {
        return throughC(x);
    }

    /** Each copy of this class has a name of its own, with a digit that says who calls it. */
    public static class Copy0_00000 implements LongUnaryOperator {
        public long applyAsLong(long x) {
            for (int i = 0; i < 20000; i++) x = x * 3 + (x >> 7);
            return x;
        }
    }

    static class Loader extends ClassLoader {
        static int serial;

        LongUnaryOperator copy(int caller) throws IOException, ReflectiveOperationException {
            String name = String.format("Copy%d_%05d", caller, serial++ % 100000);
            byte[] bytes = Scenes.class.getResourceAsStream("Scenes$Copy0_00000.class").readAllBytes();
            bytes = new String(bytes, StandardCharsets.ISO_8859_1).replace("Copy0_00000", name)
                .getBytes(StandardCharsets.ISO_8859_1);
            return (LongUnaryOperator) defineClass(null, bytes, 0, bytes.length).getConstructor()
                .newInstance();
        }
    }

    static long use1(LongUnaryOperator copy, long x) {
        for (int i = 0; i < 1500; i++) x = copy.applyAsLong(x);
        return x;
    }

    static long use2(LongUnaryOperator copy, long x) {
        for (int i = 0; i < 1500; i++) x = copy.applyAsLong(x);
        return x;
    }

    /** A new class deoptimises its caller, and the collection unloads the one before. */
    static long unloading(long x) throws IOException, ReflectiveOperationException {
        x = use1(new Loader().copy(1), x);
        System.gc();
        x = use2(new Loader().copy(2), x);
        System.gc();
        return x;
    }

    static long descend(long x, int depth) {
        return depth == 0 ? leaf(x, 20000000) : descend(x, depth - 1) + 1;
    }

    static long deep(long x) {
        return descend(x, 900);
    }

    static long waiting(long x) throws InterruptedException {
        Thread.sleep(20); // the sleep
        return x;
    }

    static void yielding() {
        for (int i = 0; i < 200; i++) {
            sink = leaf(i, 20000);
            Thread.yield();
        }
    }

    static long virtualThread(long x) throws ReflectiveOperationException, InterruptedException {
        Runnable task = Scenes::yielding;
        ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task)).join();
        return x;
    }

    static long javac(long x) {
        return x + ToolProvider.getSystemJavaCompiler().run(null, null, null, file);
    }

    static long play(String scene, long x) throws Exception {
        switch (scene) {
            case "split": return split(x);
            case "virtual": return virtual(x);
            case "library": return library(x);
            case "jni": return jni(x);
            case "unloading": return unloading(x);
            case "deep": return deep(x);
            case "waiting": return waiting(x);
            case "virtualThread": return virtualThread(x);
            case "javac": return javac(x);
            default: throw new IllegalArgumentException(scene);
        }
    }

    public static void main(String[] arguments) throws Exception {
        file = arguments.length > 2 ? arguments[2] : "";
        if (file.endsWith(".so")) System.load(file);
        long warm = System.nanoTime() + Long.parseLong(arguments[1]) * 1000000;
        while (System.nanoTime() < warm) sink = play(arguments[0], sink);
        System.out.println("ready");
        for (;;) sink = play(arguments[0], sink);
    }
}
