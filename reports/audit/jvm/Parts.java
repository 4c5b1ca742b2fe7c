package onemaster;

import java.util.Arrays;
import java.util.Collection;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.RowFactory;

/** Sums events into parts, a bounded number at a time. tally.py merges the parts that come out twice. */
final class Parts {
    private static final int MOST = 100000;
    private static final long MICROSECONDS = 1000000;

    private final Map byKey = new LinkedHashMap();

    static final class Part {
        long times, first = Long.MAX_VALUE, last = Long.MIN_VALUE;
        long events, earliest = Long.MAX_VALUE, latest = Long.MIN_VALUE, sent = Long.MIN_VALUE;
        boolean hasAcks;

        /** Says which events it stands for, beyond those that it counts. */
        void cover(int count, long from, long to, boolean acks) {
            events += count;
            earliest = Math.min(earliest, from);
            latest = Math.max(latest, to);
            hasAcks |= acks;
        }
    }

    boolean isFull() {
        return byKey.size() >= MOST;
    }

    void addEvent(Event event) {
        boolean ack = event.kind == Fold.ACK || event.kind == Fold.ACK_OK;
        count(event, event.id, null).cover(1, event.ts, event.ts, ack);
    }

    Part addFolded(Event confirmation, long sent) {
        Part part = count(confirmation, null, Long.valueOf(confirmation.ts / MICROSECONDS));
        part.sent = Math.max(part.sent, sent);
        return part;
    }

    private Part count(Event event, Text id, Long second) {
        Object[] key = {
            event.dest, id, event.sub, event.node, Boolean.valueOf(event.dlq), Boolean.valueOf(event.cold),
            event.aside, Integer.valueOf(event.kind), second
        };
        Part part = (Part) byKey.get(Arrays.asList(key));
        if (part == null) {
            for (int column = 0; column < key.length; column++) {
                if (key[column] instanceof Text) {
                    key[column] = ((Text) key[column]).copy();
                }
            }
            part = new Part();
            byKey.put(Arrays.asList(key), part);
        }
        part.times++;
        part.first = Math.min(part.first, event.ts);
        part.last = Math.max(part.last, event.ts);
        return part;
    }

    /** As rows of tally.py's _FOLD_OUTPUT. Texts are bytes, which need not be valid UTF-8. */
    void moveTo(Collection rows) {
        for (Iterator entries = byKey.entrySet().iterator(); entries.hasNext(); ) {
            Map.Entry entry = (Map.Entry) entries.next();
            Object[] key = ((List) entry.getKey()).toArray();
            Part part = (Part) entry.getValue();
            Object[] sums = {
                part.times, part.first, part.last, part.events, part.earliest, part.latest,
                part.hasAcks, part.sent
            };
            Object[] row = Arrays.copyOf(key, key.length + sums.length);
            for (int column = 0; column < key.length; column++) {
                if (key[column] instanceof Text) {
                    row[column] = ((Text) key[column]).toBytes();
                }
            }
            System.arraycopy(sums, 0, row, key.length, sums.length);
            rows.add(RowFactory.create(row));
        }
        byKey.clear();
    }
}
