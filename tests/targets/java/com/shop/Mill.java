package com.shop;

/**
 * Runs two chains of calls that never mix, and C that calls Java again. It reports once it is warm.
 * Each line makes at most one call of its own methods. It compiles with JDK 8.
 */
public class Mill {
    static volatile long sink;
    static final int[] SACK = new int[2000];

    interface Stone {
        long turn(long seed);
    }

    static final class Wheat implements Stone {
        public long turn(long seed) {
            return wheat(seed) + 1;
        }
    }

    static final class Rye implements Stone {
        public long turn(long seed) {
            return rye(seed) + 2;
        }
    }

    /** With a third kind, the call goes through a stub. */
    static final class Empty implements Stone {
        public long turn(long seed) {
            return seed;
        }
    }

    static final Stone[] STONES = {new Wheat(), new Rye(), new Empty()};

    static long wheat(long seed) {
        return wheatHusk(seed, 1, 2, 3, 4, 5, 6, 7, 8) + 3;
    }

    /** Some of its arguments are passed on the stack. */
    static long wheatHusk(long seed, int a, int b, int c, int d, int e, int f, int g, int h) {
        return wheatGrain(seed + a + b + c + d + e + f + g + h);
    }

    static long wheatGrain(long seed) {
        for (long left = seed & 63; left > 0; left--) seed = seed * 31 + left;
        return seed;
    }

    static long rye(long seed) {
        return ryeHusk(seed, (int) (seed & 3)) + 4;
    }

    static long ryeHusk(long seed, int depth) {
        if (depth == 0) return ryeGrain(seed);
        return ryeHusk(seed + 1, depth - 1) ^ depth;
    }

    static long ryeGrain(long seed) {
        if ((seed & 60) == 0) System.arraycopy(SACK, 0, SACK, 1, SACK.length - 1);
        return seed * 17 + 1;
    }

    static long grind(long seed) {
        for (int i = 0; i < 300; i++) seed += STONES[i % 3].turn(seed + i);
        return seed;
    }

    static native long crunch(int count);

    static long calledBack() {
        return fibonacci(12);
    }

    static long fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    static void round(long number) {
        sink += grind(number);
        sink += crunch(1000);
    }

    public static void main(String[] arguments) {
        System.load(arguments[0]);
        int warm = Integer.getInteger("rounds", 0);
        for (long number = 0; ; number++) {
            round(number);
            if (number == warm) System.out.println(0);
        }
    }
}
