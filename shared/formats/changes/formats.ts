import { canal } from './canal.ts';
import type { ChangeFormat } from './change-format.ts';
import { debezium } from './debezium.ts';
import { dms } from './dms.ts';
import { maxwell } from './maxwell.ts';

export const CHANGE_FORMATS: ReadonlyMap<string, ChangeFormat> = new Map(
  Object.entries({ debezium, canal, maxwell, dms }),
);

export function changeFormatOf(format: string): ChangeFormat | undefined {
  return CHANGE_FORMATS.get(format);
}
