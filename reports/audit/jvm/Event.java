package onemaster;

import java.nio.ByteBuffer;
import org.apache.spark.sql.catalyst.InternalRow;

/** One event, and its bytes in the shuffle. Its texts point into the line or block that it was read from. */
final class Event {
    private static final int FIXED_BYTES = 5 * 4 + 3 + 8;
    private static final int NULL_LENGTH = -1;

    Text dest, id, sub, node, aside;
    boolean dlq, cold;
    int kind;
    long ts;
    /** The bytes of dest and id together; set only by a read from a block. */
    Text message;

    /** The columns are in the order of tally.py, and only the texts may be null. */
    void readFrom(InternalRow row) {
        dest = text(row, 0);
        id = text(row, 1);
        sub = text(row, 2);
        node = text(row, 3);
        dlq = row.getBoolean(4);
        cold = row.getBoolean(5);
        aside = text(row, 6);
        kind = row.getInt(7);
        ts = row.getLong(8);
    }

    int size() {
        return FIXED_BYTES + length(dest) + length(id) + length(sub) + length(node) + length(aside);
    }

    void writeTo(ByteBuffer block) {
        put(block, dest);
        put(block, id);
        put(block, sub);
        put(block, node);
        put(block, aside);
        block.put((byte) (dlq ? 1 : 0)).put((byte) (cold ? 1 : 0)).put((byte) kind).putLong(ts);
    }

    void readFrom(ByteBuffer block) {
        int start = block.position();
        readMessageFrom(block);
        message = new Text(block.array(), start, block.position() - start);
        sub = take(block);
        node = take(block);
        aside = take(block);
        dlq = block.get() != 0;
        cold = block.get() != 0;
        kind = block.get();
        ts = block.getLong();
    }

    void readMessageFrom(ByteBuffer block) {
        dest = take(block);
        id = take(block);
    }

    private static Text text(InternalRow row, int column) {
        return row.isNullAt(column) ? null : Text.of(row.getBinary(column));
    }

    private static int length(Text text) {
        return text == null ? 0 : text.length;
    }

    private static void put(ByteBuffer block, Text text) {
        block.putInt(text == null ? NULL_LENGTH : text.length);
        if (text != null) {
            block.put(text.bytes, text.start, text.length);
        }
    }

    private static Text take(ByteBuffer block) {
        int length = block.getInt();
        if (length == NULL_LENGTH) {
            return null;
        }
        int start = block.position();
        block.position(start + length);
        return new Text(block.array(), start, length);
    }
}
