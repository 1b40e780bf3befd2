/** As much of the Protocol Buffers encoding as Avatica's messages use. */

const [VARINT, FIXED_64, DELIMITED, FIXED_32] = [0, 1, 2, 5];
const NO_BYTES = Buffer.alloc(0);

function varint(value: bigint | number): Buffer {
  const bytes: number[] = [];
  let rest = BigInt.asUintN(64, BigInt(value));
  for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return Buffer.from([...bytes, Number(rest)]);
}

export function integerField(field: number, value: bigint | number): Buffer {
  return Buffer.concat([varint(field * 8 + VARINT), varint(value)]);
}

/** A `sint64`, which is zigzag-encoded. */
export function signedField(field: number, value: bigint): Buffer {
  return integerField(field, (value << 1n) ^ (value >> 63n));
}

export function doubleField(field: number, value: number): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeDoubleLE(value);
  return Buffer.concat([varint(field * 8 + FIXED_64), bytes]);
}

/** Text, bytes, or the fields of an inner message. */
export function bytesField(field: number, content: string | readonly Buffer[]): Buffer {
  const bytes = typeof content === 'string' ? Buffer.from(content) : Buffer.concat(content);
  return Buffer.concat([varint(field * 8 + DELIMITED), varint(bytes.length), bytes]);
}

/** A message's fields by number. One that is absent has its type's zero. */
export class Message {
  readonly #integers = new Map<number, bigint>();
  readonly #parts = new Map<number, Buffer[]>();
  readonly #source: Buffer;
  #offset = 0;

  /** @throws RangeError if the bytes are not a whole message. */
  constructor(source: Buffer) {
    this.#source = source;
    while (this.#offset < source.length) {
      const tag = Number(this.#varint());
      const [field, encoding] = [tag >>> 3, tag & 7];
      if (encoding === VARINT) this.#integers.set(field, this.#varint());
      else if (this.#parts.has(field)) this.#parts.get(field)?.push(this.#part(encoding));
      else this.#parts.set(field, [this.#part(encoding)]);
    }
  }

  integer(field: number): number {
    return Number(this.#integers.get(field) ?? 0n);
  }

  flag(field: number): boolean {
    return this.integer(field) !== 0;
  }

  signed(field: number): bigint {
    const zigzag = this.#integers.get(field) ?? 0n;
    return (zigzag >> 1n) ^ -(zigzag & 1n);
  }

  double(field: number): number {
    return this.#parts.has(field) ? this.bytes(field).readDoubleLE() : 0;
  }

  bytes(field: number): Buffer {
    return this.list(field).at(-1) ?? NO_BYTES;
  }

  text(field: number): string {
    return this.bytes(field).toString();
  }

  list(field: number): readonly Buffer[] {
    return this.#parts.get(field) ?? [];
  }

  /** A repeated integer. */
  packed(field: number): bigint[] {
    const values: bigint[] = [];
    let [value, shift] = [0n, 0n];
    for (const byte of Buffer.concat(this.list(field))) {
      [value, shift] = [value | (BigInt(byte & 127) << shift), shift + 7n];
      if (byte >= 128) continue;
      values.push(BigInt.asIntN(64, value));
      [value, shift] = [0n, 0n];
    }
    return values;
  }

  message(field: number): Message {
    return new Message(this.bytes(field));
  }

  messages(field: number): Message[] {
    return this.list(field).map((bytes) => new Message(bytes));
  }

  #varint(): bigint {
    let value = 0n;
    for (let shift = 0n; shift < 70n; shift += 7n) {
      const byte = this.#source.readUInt8(this.#offset++);
      value |= BigInt(byte & 127) << shift;
      if (byte < 128) return value;
    }
    throw new RangeError('A number is too long.');
  }

  #part(encoding: number): Buffer {
    if (![DELIMITED, FIXED_64, FIXED_32].includes(encoding)) throw new RangeError('Unknown encoding.');
    const fixedLength = encoding === FIXED_64 ? 8 : 4;
    const length = encoding === DELIMITED ? Number(this.#varint()) : fixedLength;
    this.#offset += length;
    if (this.#offset > this.#source.length) throw new RangeError('The message is cut short.');
    return this.#source.subarray(this.#offset - length, this.#offset);
  }
}
