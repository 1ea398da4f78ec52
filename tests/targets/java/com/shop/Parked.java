package com.shop;

import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.locks.LockSupport;

/** Has threads that wait in several ways. It reports once they have started. */
public class Parked {
    static final Object HELD = new Object();

    interface Wait {
        void begin() throws Exception;
    }

    static void start(String name, Wait wait) {
        Thread thread =
                new Thread(
                        () -> {
                            try {
                                descend(3, wait);
                            } catch (Exception error) {
                                throw new IllegalStateException(error);
                            }
                        });
        thread.setName(name);
        thread.start();
    }

    static void descend(int depth, Wait wait) throws Exception {
        if (depth == 0) wait.begin();
        else descend(depth - 1, wait);
    }

    static void enter() {
        synchronized (HELD) {
            HELD.notify();
        }
    }

    /** Its name is outside the Basic Multilingual Plane. */
    static void \ud835\udc65() {
        while (true) LockSupport.park();
    }

    public static void main(String[] arguments) throws Exception {
        ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        synchronized (HELD) {
            start("a sleeper with a very long name", () -> Thread.sleep(Long.MAX_VALUE));
            start("parked caf\u00e9", Parked::\ud835\udc65);
            start("blocked \u6c34 \ud83d\ude00", Parked::enter);
            start("acceptor", server::accept);
            System.gc();
            System.out.println(0);
            System.in.read();
        }
    }
}
