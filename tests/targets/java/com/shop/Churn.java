package com.shop;

import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.function.LongUnaryOperator;

/**
 * Loads, compiles, deoptimises and unloads two classes in turn. They have the same shape, so each
 * takes the other's addresses. Only `alpha` calls the one, and only `omega` the other.
 */
public class Churn {
    static volatile long sink;

    public static class Alpha implements LongUnaryOperator {
        public long applyAsLong(long seed) {
            return seed < 0 ? -alphaWork(-seed) : alphaWork(seed);
        }

        long alphaWork(long seed) {
            for (long left = 200; left > 0; left--) seed = seed * 31 + left;
            return seed;
        }
    }

    public static class Omega implements LongUnaryOperator {
        public long applyAsLong(long seed) {
            return seed < 0 ? -omegaWork(-seed) : omegaWork(seed);
        }

        long omegaWork(long seed) {
            for (long left = 200; left > 0; left--) seed = seed * 31 + left;
            return seed;
        }
    }

    static class Loader extends ClassLoader {
        LongUnaryOperator make(String name) throws Exception {
            String file = System.getProperty("java.class.path") + "/com/shop/Churn$" + name;
            byte[] bytes = Files.readAllBytes(Paths.get(file + ".class"));
            return (LongUnaryOperator) defineClass(null, bytes, 0, bytes.length).newInstance();
        }
    }

    /** The first negative number finds compiled code that has no path for it. */
    static void use(LongUnaryOperator operator) {
        for (long seed = 8000; seed > -8000; seed--) sink += operator.applyAsLong(seed);
    }

    static void alpha() throws Exception {
        use(new Loader().make("Alpha"));
    }

    static void omega() throws Exception {
        use(new Loader().make("Omega"));
    }

    public static void main(String[] arguments) throws Exception {
        for (int round = 0; ; round++) {
            if (round % 3 == 0) alpha();
            else omega();
            System.gc();
            if (round == 1) System.out.println(0);
        }
    }
}
