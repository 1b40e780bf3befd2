export function quotedName(name: string): string {
  return `\`${name.replace(/[\\`]/g, '\\$&').replaceAll('\n', '\\n')}\``;
}

/** Every byte that could mean something in SQL is written by its number. */
export function quotedText(text: string | Buffer): string {
  const escaped = Buffer.from(text)
    .toString('latin1')
    .replace(/[^\w .:-]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16).padStart(2, '0')}`);
  return `'${escaped}'`;
}
