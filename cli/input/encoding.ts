/** Windows tools save text with a byte-order mark, and PowerShell's `>` saves it as UTF-16. */

const UTF8_MARK = Buffer.from([0xef, 0xbb, 0xbf]);

function utf16Encoding(start: Buffer): 'utf-16le' | 'utf-16be' | undefined {
  if (start[0] === 0xff && start[1] === 0xfe) return 'utf-16le';
  return start[0] === 0xfe && start[1] === 0xff ? 'utf-16be' : undefined;
}

export function withoutMark(bytes: Buffer): Buffer {
  return bytes.subarray(0, UTF8_MARK.length).equals(UTF8_MARK) ? bytes.subarray(UTF8_MARK.length) : bytes;
}

/** The chunks of a file as UTF-8 without a mark. Other bytes pass unchanged. */
export async function* asUtf8(chunks: AsyncIterable<Buffer> | Iterable<Buffer>): AsyncIterable<Buffer> {
  let convert: ((chunk: Buffer) => Buffer) | undefined;
  for await (const chunk of chunks) {
    const encoding = convert ? undefined : utf16Encoding(chunk);
    const decoder = encoding && new TextDecoder(encoding, { fatal: true });
    const isFirst = !convert;
    convert ??= decoder ? (bytes) => Buffer.from(decoder.decode(bytes, { stream: true })) : (bytes) => bytes;
    yield isFirst ? withoutMark(convert(chunk)) : convert(chunk);
  }
}
