/// <reference path="./codecs.d.ts" />
import kafkajs, { type CompressionTypes } from 'kafkajs';
import lz4 from 'lz4js';
import snappy from 'snappyjs';
import type { ProducerSettings } from './settings.ts';

export const COMPRESSION: Readonly<Record<ProducerSettings['compression'], CompressionTypes>> = {
  none: kafkajs.CompressionTypes.None,
  gzip: kafkajs.CompressionTypes.GZIP,
  snappy: kafkajs.CompressionTypes.Snappy,
  lz4: kafkajs.CompressionTypes.LZ4,
};

const XERIAL_MAGIC = Buffer.from('82534e4150505900', 'hex');
const XERIAL_HEADER_BYTES = 16;
/** The magic number, independent blocks of up to 64 KiB, and the checksum of those flags. */
const LZ4_HEADER = Buffer.from('04224d18604082', 'hex');
/** lz4js may start a match nearer to a block's end than other readers accept in a block of the full size. */
const LZ4_BLOCK_BYTES = 65_536 - 64;
const LZ4_UNCOMPRESSED = 0x8000_0000;

/** kafkajs has only gzip, and keeps its codecs in one table for the whole process. */
export function registerCodecs(): void {
  const codec = (compress: (bytes: Buffer) => Buffer, decompress: (bytes: Buffer) => Buffer) => () => ({
    compress: async ({ buffer }: { buffer: Buffer }) => compress(buffer),
    decompress: async (bytes: Buffer) => decompress(bytes),
  });
  kafkajs.CompressionCodecs[kafkajs.CompressionTypes.Snappy] = codec(snappy.compress, readSnappy);
  kafkajs.CompressionCodecs[kafkajs.CompressionTypes.LZ4] = codec(writeLz4, (frame) =>
    Buffer.from(lz4.decompress(frame)),
  );
}

/** Java's producer writes a series of blocks behind a header, and librdkafka one bare block. */
export function readSnappy(bytes: Buffer): Buffer {
  if (!bytes.subarray(0, XERIAL_MAGIC.length).equals(XERIAL_MAGIC)) return snappy.uncompress(bytes);
  const blocks: Buffer[] = [];
  for (let start = XERIAL_HEADER_BYTES; start < bytes.length; ) {
    const end = start + 4 + bytes.readUInt32BE(start);
    blocks.push(snappy.uncompress(bytes.subarray(start + 4, end)));
    start = end;
  }
  return Buffer.concat(blocks);
}

/** The frames that lz4js makes itself have linked blocks, which Kafka's own reader refuses. */
export function writeLz4(bytes: Buffer): Buffer {
  const parts: Buffer[] = [LZ4_HEADER];
  for (let start = 0; start < bytes.length; start += LZ4_BLOCK_BYTES) {
    const block = bytes.subarray(start, start + LZ4_BLOCK_BYTES);
    const packed = Buffer.alloc(lz4.compressBound(block.length));
    const length = lz4.compressBlock(block, packed, 0, block.length, new Uint32Array(65_536));
    const isSmaller = length > 0 && length < block.length;
    const size = Buffer.alloc(4);
    size.writeUInt32LE(isSmaller ? length : LZ4_UNCOMPRESSED + block.length);
    parts.push(size, isSmaller ? packed.subarray(0, length) : block);
  }
  return Buffer.concat([...parts, Buffer.alloc(4)]);
}
