package onemaster;

import java.util.ArrayDeque;
import java.util.Iterator;

/** An iterator that makes its items a batch at a time, so that only one batch is in memory. */
abstract class Batches implements Iterator {
    final ArrayDeque batch = new ArrayDeque();

    /** Adds to the batch, perhaps nothing. False if no more will follow what it added. */
    abstract boolean refill();

    private boolean more = true;

    public boolean hasNext() {
        while (more && batch.isEmpty()) {
            more = refill();
        }
        return !batch.isEmpty();
    }

    public Object next() {
        hasNext();
        return batch.remove();
    }
}
