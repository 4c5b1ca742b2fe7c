package onemaster;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import org.apache.spark.api.java.function.FlatMapFunction;
import org.apache.spark.rdd.InputFileBlockHolder;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.catalyst.InternalRow;

/**
 * Packs the lines of a history that are plainly a message's event, and hands on all others as they are.
 * It judges no line: whatever is odd, wrong or rare is left to the SQL of formats/fields.py.
 */
public class PlainLines implements FlatMapFunction {
    // The positions in options.FIELDS.
    private static final int TS = 0, EVENT = 1, ID = 2, DEST = 3, NODE = 4, SUB = 5, DLQ = 6, COLD = 7;
    private static final int BLOCK_BYTES = 64 << 10;
    private static final int MOST_DIGITS = 19; // past the largest long, this many wrap to below zero
    private static final int UNKNOWN = -1;
    private static final byte[] STAND_IN = "{}".getBytes();

    private byte[][] keys = new byte[0][];
    private final ArrayList names = new ArrayList(), kinds = new ArrayList(), units = new ArrayList();

    public void want(String key) {
        keys = (byte[][]) Arrays.copyOf(keys, keys.length + 1);
        keys[keys.length - 1] = key.getBytes(StandardCharsets.UTF_8);
    }

    public void knowEvent(String name, int kind) {
        names.add(Text.of(name.getBytes(StandardCharsets.UTF_8)));
        kinds.add(Integer.valueOf(kind));
    }

    /** A time from `low` up to `high` is made microseconds by this fraction. */
    public void knowUnit(long low, long high, long numerator, long denominator) {
        units.add(new long[] {low, high, numerator, denominator});
    }

    /** From a text source's rows to rows of a file, a line and a block. Beside a block, the line is void. */
    public Iterator call(Object rows) {
        return new Packing((Iterator) rows, this);
    }

    boolean read(byte[] line, Event event) {
        Object[] values = FlatJson.read(line, keys);
        if (values == null || values[DLQ] != null || values[COLD] != null) {
            return false;
        }
        event.kind = kindOf((Text) values[EVENT]);
        event.ts = microseconds((Text) values[TS]);
        event.id = text(values[ID]);
        event.dest = text(values[DEST]);
        event.node = text(values[NODE]);
        event.sub = event.kind >= Fold.DELIVER ? text(values[SUB]) : null;
        return event.kind != UNKNOWN && event.ts != UNKNOWN && event.id != null && event.dest != null;
    }

    private static Text text(Object value) {
        return value == null || ((Text) value).length == 0 ? null : (Text) value;
    }

    private int kindOf(Text name) {
        int position = name == null ? UNKNOWN : names.indexOf(name);
        return position == UNKNOWN ? UNKNOWN : ((Integer) kinds.get(position)).intValue();
    }

    private long microseconds(Text digits) {
        if (digits == null || digits.length > MOST_DIGITS) {
            return UNKNOWN;
        }
        long number = 0;
        for (int at = 0; at < digits.length; at++) {
            int digit = digits.bytes[digits.start + at] - '0';
            if (digit < 0 || digit > 9) {
                return UNKNOWN;
            }
            number = 10 * number + digit;
        }
        for (int position = 0; position < units.size(); position++) {
            long[] unit = (long[]) units.get(position);
            if (number >= unit[0] && number < unit[1]) {
                return number * unit[2] / unit[3];
            }
        }
        return UNKNOWN;
    }

    private static final class Packing extends Batches {
        private final Iterator rows;
        private final PlainLines reader;
        private final Event event = new Event();
        private final ByteBuffer block = ByteBuffer.allocate(BLOCK_BYTES + 2 * FlatJson.MAX_LINE_BYTES);

        Packing(Iterator rows, PlainLines reader) {
            this.rows = rows;
            this.reader = reader;
        }

        boolean refill() {
            while (batch.isEmpty() && block.position() < BLOCK_BYTES && rows.hasNext()) {
                byte[] line = ((InternalRow) rows.next()).getBinary(0);
                if (reader.read(line, event)) {
                    event.writeTo(block);
                } else {
                    hand(line, null);
                }
            }
            boolean more = rows.hasNext();
            if (block.position() >= BLOCK_BYTES || !more && block.position() > 0) {
                hand(STAND_IN, Arrays.copyOf(block.array(), block.position()));
                block.clear();
            }
            return more;
        }

        private void hand(byte[] line, byte[] packed) {
            Object file = InputFileBlockHolder.getInputFilePath().getBytes();
            batch.add(RowFactory.create(new Object[] {file, line, packed}));
        }
    }
}
