import { createReadStream, createWriteStream } from 'node:fs';
import { access, constants, mkdtemp, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { unreadableFile } from '../errors.ts';
import { isJson, type Piece, type Splitter, splitterFor } from './split.ts';

const CHUNK_BYTES = 256 * 1024;
/** Above Lambda's largest event, so that any one message or event is seen whole. */
const HEAD_BYTES = 8 * 1024 * 1024;

/** A file of messages that can be read more than once, even if it came through a pipe. */
export class InputFile {
  /** As the user wrote it. */
  readonly name: string;
  /** An unfinished last line then waits for its end, instead of becoming a dead letter. */
  isBeingWritten = false;
  readonly #path: string;
  readonly #spool: string | undefined;
  #hasExplainedLines = false;

  private constructor(name: string, spool: string | undefined) {
    this.name = name;
    this.#spool = spool;
    this.#path = spool ? join(spool, 'input') : name;
  }

  /** @throws UsageError if it cannot be read. */
  static async open(name: string): Promise<InputFile> {
    try {
      const stats = name === '-' ? undefined : await stat(name);
      if (stats?.isDirectory()) throw Object.assign(new Error(), { code: 'EISDIR' });
      if (stats) await access(name, constants.R_OK);
      if (stats?.isFile()) return new InputFile(name, undefined);

      const file = new InputFile(name, await mkdtemp(join(tmpdir(), 'wormhole-input-')));
      const isStandardInput = name === '-' || name === '/dev/stdin';
      await pipeline(isStandardInput ? process.stdin : createReadStream(name), createWriteStream(file.#path));
      return file;
    } catch (error) {
      throw unreadableFile(name, error);
    }
  }

  /** A chunk's worth at a time, since waiting for each piece would cost as much as reading it. */
  async *pieces(): AsyncIterable<Piece[]> {
    let head: Buffer[] = [];
    let headBytes = 0;
    let splitter: Splitter | undefined;
    for await (const chunk of this.#chunks()) {
      head.push(chunk);
      headBytes += chunk.length;
      if (!splitter && headBytes < HEAD_BYTES) continue;
      splitter ??= splitterFor(Buffer.concat(head), false);
      for (const early of head) yield this.#explained(splitter.push(early));
      head = [];
    }
    splitter ??= splitterFor(Buffer.concat(head), true);
    for (const early of head) yield this.#explained(splitter.push(early));
    yield splitter.end().filter(({ bytes }) => !this.isBeingWritten || isJson(bytes.toString()));
  }

  async close(): Promise<void> {
    if (this.#spool) await rm(this.#spool, { recursive: true, force: true });
  }

  /** UTF-8 stays bytes, as it would from Kafka, so that a broken character spoils only its own message. */
  async *#chunks(): AsyncIterable<Buffer> {
    try {
      const encoding = getBOMEncoding(await buffer(createReadStream(this.#path, { end: 2 })));
      const file = createReadStream(this.#path, {
        highWaterMark: CHUNK_BYTES,
        start: encoding === 'utf-8' ? 3 : 0,
      });
      if (!encoding || encoding === 'utf-8') return yield* file;
      const decoder = new TextDecoder(encoding, { fatal: true });
      for await (const chunk of file) yield Buffer.from(decoder.decode(chunk, { stream: true }));
    } catch (error) {
      throw unreadableFile(this.name, error);
    }
  }

  /** Each line of a pretty-printed message is refused as "not valid JSON", which alone would be a riddle. */
  #explained(pieces: Piece[]): Piece[] {
    const fragment = this.#hasExplainedLines ? undefined : pieces.find(({ isFragment }) => isFragment);
    if (!fragment) return pieces;
    this.#hasExplainedLines = true;
    console.error(
      `Note: ${this.name}:${fragment.line} is not a whole message. This file is read one message to a line, ` +
        'because it does not start with a pretty-printed one. Put each message on one line.',
    );
    return pieces;
  }
}
