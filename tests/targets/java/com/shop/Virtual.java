package com.shop;

/** Keeps a virtual thread busy. If it is told to yield, it is mounted again and again. */
public class Virtual {
    static volatile long sink;

    static void inner(boolean yields) {
        if (yields) Thread.yield();
        sink += Mill.grind(sink);
    }

    static void outer(int depth, boolean yields) {
        if (depth > 0) outer(depth - 1, yields);
        else while (true) inner(yields);
    }

    public static void main(String[] arguments) throws Exception {
        Runnable task = () -> outer(200, Boolean.getBoolean("yields"));
        Object thread = Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task);
        System.out.println(0);
        ((Thread) thread).join();
    }
}
