import { canal } from './canal/format.ts';
import type { ChangeFormat } from './change-format.ts';
import { debezium } from './debezium/format.ts';
import { dms } from './dms/format.ts';
import { maxwell } from './maxwell/format.ts';

export const CHANGE_FORMATS: ReadonlyMap<string, ChangeFormat> = new Map(
  Object.entries({ debezium, canal, maxwell, dms }),
);

export function changeFormatOf(format: string): ChangeFormat | undefined {
  return CHANGE_FORMATS.get(format);
}
