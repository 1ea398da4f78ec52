import java.util.HashMap;
import java.util.Map;

/** Runs Java that calls C, which calls Java again. It prints its pid once all of it has run. */
public class Busy {
    static volatile long sink;

    static native long crunch(int count);

    static long fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    static long calledBack() {
        return fibonacci(16);
    }

    static long tally(int count) {
        Map<Integer, Integer> counts = new HashMap<>();
        for (int i = 0; i < count; i++) counts.merge(i % 300, 1, (a, b) -> a + b);
        return counts.size();
    }

    static void round() {
        sink += tally(1000) + crunch(10000);
    }

    public static void main(String[] arguments) {
        System.load(arguments[0]);
        for (long rounds = 0; ; rounds++) {
            round();
            if (rounds == 1000) System.out.println(ProcessHandle.current().pid());
        }
    }
}
