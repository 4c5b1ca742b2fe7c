package onemaster;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Iterator;
import java.util.Objects;
import org.apache.spark.api.java.function.PairFlatMapFunction;
import org.apache.spark.sql.catalyst.InternalRow;
import scala.Tuple2;

/**
 * From events to pairs of a partition's number and a block of events. A message's events all get one number.
 * A shuffle costs far more for each row than for each byte.
 */
public class Scatter implements PairFlatMapFunction {
    private static final int BATCH_BYTES = 4 << 20;
    private static final int PACKED = 9; // the column after those that Event reads

    private int partitions;

    public Scatter over(int partitions) {
        this.partitions = partitions;
        return this;
    }

    public Iterator call(Object rows) {
        return new Blocks((Iterator) rows, partitions);
    }

    private static final class Blocks extends Batches {
        private final Iterator rows;
        private final ByteBuffer[] blocks;
        private final Event event = new Event();

        Blocks(Iterator rows, int partitions) {
            this.rows = rows;
            this.blocks = new ByteBuffer[partitions];
        }

        boolean refill() {
            for (long bytes = 0; bytes < BATCH_BYTES && rows.hasNext(); ) {
                bytes += addRow((InternalRow) rows.next());
            }
            for (int number = 0; number < blocks.length; number++) {
                ByteBuffer block = blocks[number];
                if (block != null) {
                    byte[] filled = Arrays.copyOf(block.array(), block.position());
                    batch.add(new Tuple2(Integer.valueOf(number), filled));
                    blocks[number] = null;
                }
            }
            return rows.hasNext();
        }

        private int addRow(InternalRow row) {
            if (row.isNullAt(PACKED)) {
                event.readFrom(row);
                return addEvent();
            }
            ByteBuffer packed = ByteBuffer.wrap(row.getBinary(PACKED));
            while (packed.hasRemaining()) {
                event.readFrom(packed);
                addEvent();
            }
            return packed.position();
        }

        private int addEvent() {
            int hash = 31 * Objects.hashCode(event.dest) + Objects.hashCode(event.id);
            int number = Math.floorMod(hash ^ hash >>> 16, blocks.length);
            int size = event.size();
            ByteBuffer block = blocks[number];
            if (block == null) {
                block = ByteBuffer.allocate(size + 5 * (BATCH_BYTES / blocks.length) / 4);
            } else if (block.remaining() < size) {
                block = ByteBuffer.allocate(size + 2 * block.capacity()).put(block.flip());
            }
            blocks[number] = block;
            event.writeTo(block);
            return size;
        }
    }
}
