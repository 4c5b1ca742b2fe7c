package onemaster;

import java.nio.ByteBuffer;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.spark.api.java.function.FlatMapFunction;
import scala.Tuple2;

/**
 * From the blocks of some partitions to their parts, with the plainly sound messages folded: see tally.py.
 * It holds a few hundred bytes for each message of one partition, however many events the message has.
 */
public class Fold implements FlatMapFunction {
    // The positions in spelling.MESSAGE_EVENTS.
    static final int SEND = 0, SEND_OK = 1, DELIVER = 3, ACK = 4, ACK_OK = 5, ACK_FAIL = 6, KINDS = 7;

    private boolean autoAck;

    public Fold assumingAutoAck(boolean autoAck) {
        this.autoAck = autoAck;
        return this;
    }

    public Iterator call(Object blocks) {
        return new Folding((Iterator) blocks, autoAck);
    }

    /** The events of a message that may yet prove plain: at most one of each kind, and none unusual. */
    private static final class Held {
        final long[] times = new long[KINDS];
        final Text[] nodes = new Text[KINDS];
        int kinds;
        /** It is not plain, so its events are parts now, and later ones follow them. */
        boolean released;

        boolean has(int kind) {
            return (kinds & 1 << kind) != 0;
        }
    }

    private static final class Folding extends Batches {
        private final Iterator blocks;
        private final boolean autoAck;
        // Settled in the order of arrival, which is near enough that of time and of memory.
        private final Map messages = new LinkedHashMap();
        private final Parts parts = new Parts();
        private final Event event = new Event();
        private Tuple2 waiting;
        private Object partition;
        private Iterator unsettled;
        private Text latestNode;

        Folding(Iterator blocks, boolean autoAck) {
            this.blocks = blocks;
            this.autoAck = autoAck;
        }

        boolean refill() {
            boolean more = true;
            while (more && !parts.isFull()) {
                more = unsettled == null ? takeBlock() : settleSome();
            }
            parts.moveTo(batch);
            return more;
        }

        /** The blocks of one partition come together, so a new number ends the messages held so far. */
        private boolean takeBlock() {
            if (waiting == null && blocks.hasNext()) {
                waiting = (Tuple2) blocks.next();
            }
            if (waiting == null || !waiting._1().equals(partition)) {
                partition = waiting == null ? null : waiting._1();
                unsettled = messages.entrySet().iterator();
                return true;
            }
            ByteBuffer block = ByteBuffer.wrap((byte[]) waiting._2());
            waiting = null;
            while (block.hasRemaining()) {
                takeEvent(block);
            }
            return true;
        }

        private boolean settleSome() {
            while (!parts.isFull() && unsettled.hasNext()) {
                Map.Entry entry = (Map.Entry) unsettled.next();
                settle((Text) entry.getKey(), (Held) entry.getValue());
            }
            if (!unsettled.hasNext()) {
                messages.clear();
                unsettled = null;
            }
            return unsettled != null || waiting != null;
        }

        private void takeEvent(ByteBuffer block) {
            event.readFrom(block);
            if (event.aside != null) {
                parts.addEvent(event);
                return;
            }
            Held held = (Held) messages.get(event.message);
            if (held == null) {
                held = new Held();
                messages.put(event.message.copy(), held);
            }
            boolean unusual = event.sub != null || event.dlq || event.cold || event.kind == ACK_FAIL;
            if (held.released || unusual || held.has(event.kind)) {
                release(event.message, held);
                parts.addEvent(event);
                return;
            }
            held.kinds |= 1 << event.kind;
            held.times[event.kind] = event.ts;
            held.nodes[event.kind] = kept(event.node);
        }

        /** A copy, which does not keep the block alive. Neighbouring events mostly share it. */
        private Text kept(Text node) {
            if (node != null && !node.equals(latestNode)) {
                latestNode = node.copy();
            }
            return node == null ? null : latestNode;
        }

        private void settle(Text message, Held held) {
            boolean acked = held.has(ACK) || held.has(ACK_OK);
            if (held.released || !held.has(SEND_OK) || !(acked || autoAck && held.has(DELIVER))) {
                release(message, held);
                return;
            }
            long earliest = Long.MAX_VALUE, latest = Long.MIN_VALUE;
            for (int kind = 0; kind < KINDS; kind++) {
                if (held.has(kind)) {
                    earliest = Math.min(earliest, held.times[kind]);
                    latest = Math.max(latest, held.times[kind]);
                }
            }
            long sent = Math.min(held.times[SEND_OK], held.times[held.has(SEND) ? SEND : SEND_OK]);
            parts.addFolded(heldEvent(message, held, SEND_OK), sent)
                .cover(Integer.bitCount(held.kinds), earliest, latest, acked);
        }

        private void release(Text message, Held held) {
            for (int kind = 0; kind < KINDS && !held.released; kind++) {
                if (held.has(kind)) {
                    parts.addEvent(heldEvent(message, held, kind));
                }
            }
            held.released = true;
        }

        private static Event heldEvent(Text message, Held held, int kind) {
            Event event = new Event();
            event.readMessageFrom(ByteBuffer.wrap(message.bytes, message.start, message.length));
            event.kind = kind;
            event.ts = held.times[kind];
            event.node = held.nodes[kind];
            return event;
        }
    }
}
