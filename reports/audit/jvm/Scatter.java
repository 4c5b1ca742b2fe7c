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
                bytes += add((InternalRow) rows.next());
            }
            for (int number = 0; number < blocks.length; number++) {
                ByteBuffer block = blocks[number];
                if (block != null) {
                    batch.add(new Tuple2(Integer.valueOf(number), Arrays.copyOf(block.array(), block.position())));
                    blocks[number] = null;
                }
            }
            return rows.hasNext();
        }

        private int add(InternalRow row) {
            event.readFrom(row);
            int number = Math.floorMod(31 * Objects.hashCode(event.dest) + Objects.hashCode(event.id), blocks.length);
            int size = event.size();
            ByteBuffer block = blocks[number];
            if (block == null) {
                block = ByteBuffer.allocate(size + 5 * (BATCH_BYTES / blocks.length) / 4);
            } else if (block.remaining() < size) {
                block = ByteBuffer.allocate(size + 2 * block.capacity()).put(block.array(), 0, block.position());
            }
            blocks[number] = block;
            event.writeTo(block);
            return size;
        }
    }
}
