/** One chain, partly interpreted and partly compiled. */
public class Chain {
    static long leaf(long x) {
        for (int i = 0; i < 200000; i++)
            x = x * 3 + (x >> 7);
        return x;
    }

    static long middle(long x) {
        return leaf(x) + 1;
    }

    static long outer() {
        long x = 1;
        for (int i = 0; i < 2500; i++)
            x = middle(x);
        return x;
    }

    public static void main(String[] arguments) {
        System.out.println(outer());
    }
}
