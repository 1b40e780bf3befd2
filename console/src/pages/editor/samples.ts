export interface Sample {
  readonly key?: string;
  readonly value: string;
}

let offered: Sample | undefined;

/** Hands a message to the editor that opens next. It stays in memory, since an address would put a row in the history. */
export function offerSample(sample: Sample | undefined): void {
  offered = sample;
}

export function offeredSample(): Sample | undefined {
  return offered;
}

/** One message, even over several lines, or one to a line. The text is never parsed and written again, which would round numbers. */
export function messagesIn(text: string): string[] {
  const lines = text.split('\n').flatMap((line) => line.trim() || []);
  return lines.length > 1 && (isJson(text) || lines[0] === '{') ? [text.trim()] : lines;
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
