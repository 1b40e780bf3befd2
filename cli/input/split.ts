import { isUtf8 } from 'node:buffer';

/** One top-level piece of an input file, byte for byte, and the line that it starts on. */
export interface Piece {
  readonly bytes: Buffer;
  readonly line: number;
  /** A line that ends where JSON has to go on, as the first of a pretty-printed message does. */
  readonly isFragment?: boolean;
}

/** Takes a file a chunk at a time, so that memory does not grow with the file. */
export interface Splitter {
  push(chunk: Buffer): Piece[];
  end(): Piece[];
}

const [NEWLINE, RETURN, SPACE, QUOTE, COMMA, BACKSLASH] = [10, 13, 32, 34, 44, 92];
const [OPEN_BRACKET, CLOSE_BRACKET, OPEN_BRACE, CLOSE_BRACE] = [91, 93, 123, 125];
const LOOK_AHEAD_BYTES = 100_000;
const UNFINISHED = [OPEN_BRACE, OPEN_BRACKET, COMMA];

/** Chooses between one message a line and JSON that spans lines, from the start of the file. */
export function splitterFor(head: Buffer, isWholeFile: boolean): Splitter {
  const text = firstLinesOf(head);
  const firstLine = text.split('\n', 1)[0]?.trim() ?? '';
  const spansLines =
    !isJson(firstLine) &&
    (/^\{[ \t\r]*\n\s*"/.test(text) ||
      /^\[\s*(\{|$)/.test(firstLine) ||
      (isWholeFile && isJson(head.toString())));
  return spansLines
    ? new ValueSplitter()
    : new LineSplitter(text.includes('\n') || !text.includes('\r') ? NEWLINE : RETURN);
}

/** The first line that is not blank, and the start of what follows it. */
function firstLinesOf(head: Buffer): string {
  const start = head.toString('utf8', 0, LOOK_AHEAD_BYTES).trimStart();
  return /\n\s*\S/.test(start) ? start : head.toString().trimStart();
}

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** A broken line stays one piece, so it cannot take its neighbours with it. */
class LineSplitter implements Splitter {
  readonly #lineEnd: number;
  #unfinished: Buffer[] = [];
  #line = 1;

  constructor(lineEnd: number) {
    this.#lineEnd = lineEnd;
  }

  push(chunk: Buffer): Piece[] {
    const pieces: Piece[] = [];
    let start = 0;
    for (let end = chunk.indexOf(this.#lineEnd); end >= 0; end = chunk.indexOf(this.#lineEnd, start)) {
      const bytes = chunk.subarray(start, end);
      const isUsual = start > 0 && chunk[start] === OPEN_BRACE && chunk[end - 1] === CLOSE_BRACE;
      if (isUsual) pieces.push({ bytes, line: this.#line++ });
      else {
        this.#unfinished.push(bytes);
        for (const piece of this.end()) pieces.push(piece);
      }
      start = end + 1;
    }
    this.#unfinished.push(chunk.subarray(start));
    return pieces;
  }

  end(): Piece[] {
    const bytes = trim(Buffer.concat(this.#unfinished));
    const line = this.#line++;
    this.#unfinished = [];
    if (UNFINISHED.includes(bytes.at(-1) ?? 0)) return [{ bytes, line, isFragment: true }];
    if (bytes[0] !== OPEN_BRACKET || !isJson(bytes.toString()))
      return bytes.length > 0 ? [{ bytes, line }] : [];
    const elements = new ValueSplitter();
    return [...elements.push(bytes), ...elements.end()].map((element) => ({ ...element, line }));
  }
}

/** Finds the top-level JSON values, or the elements of a top-level array, by counting brackets. */
class ValueSplitter implements Splitter {
  #unfinished: Buffer[] = [];
  #line = 1;
  /** The line on which the current value began; undefined between values. */
  #startLine: number | undefined;
  #depth = 0;
  #inArray = false;
  #inString = false;
  #isEscaped = false;

  push(chunk: Buffer): Piece[] {
    const pieces: Piece[] = [];
    let start = 0;
    for (let index = 0; index < chunk.length; index++) {
      const byte = chunk[index] as number;
      if (byte === NEWLINE) this.#line++;
      const isFirst = this.#startLine === undefined;
      if (isFirst) {
        if (this.#isBetweenValues(byte)) continue;
        [start, this.#startLine] = [index, this.#line];
      }
      const endsBefore =
        !this.#inString && this.#depth === 0 && !isFirst && [COMMA, CLOSE_BRACKET, NEWLINE].includes(byte);
      if (endsBefore || this.#closesValue(byte)) {
        this.#unfinished.push(chunk.subarray(start, endsBefore ? index : index + 1));
        pieces.push(...this.end());
        if (endsBefore) this.#isBetweenValues(byte);
      }
    }
    if (this.#startLine !== undefined) this.#unfinished.push(chunk.subarray(start));
    return pieces;
  }

  end(): Piece[] {
    const [bytes, line] = [trim(Buffer.concat(this.#unfinished)), this.#startLine];
    [this.#unfinished, this.#startLine] = [[], undefined];
    return line === undefined ? [] : [{ bytes, line }];
  }

  #isBetweenValues(byte: number): boolean {
    if (byte === (this.#inArray ? CLOSE_BRACKET : OPEN_BRACKET)) this.#inArray = !this.#inArray;
    else if (byte > SPACE && byte !== COMMA) return false;
    return true;
  }

  #closesValue(byte: number): boolean {
    if (this.#inString) {
      // JSON has no line break inside a string, so an unclosed one ends with its line.
      this.#inString = byte !== NEWLINE && (this.#isEscaped || byte !== QUOTE);
      this.#isEscaped = !this.#isEscaped && byte === BACKSLASH;
      return false;
    }
    if (byte === QUOTE) this.#inString = true;
    if (byte === OPEN_BRACE || byte === OPEN_BRACKET) this.#depth++;
    if (byte !== CLOSE_BRACE && byte !== CLOSE_BRACKET) return false;
    this.#depth = Math.max(this.#depth - 1, 0);
    return this.#depth === 0;
  }
}

/** To JavaScript, the byte-order mark of a file that `cat` has joined to another is white space too. */
function trim(bytes: Buffer): Buffer {
  return isUtf8(bytes) ? Buffer.from(bytes.toString().trim()) : bytes;
}
