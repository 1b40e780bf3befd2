import { Outage } from '../../core/errors.ts';

const MESSAGES = {
  MISSING_PARENT: 'The row refers to a parent that a foreign key cannot find yet.',
  HAS_CHILDREN: 'Other rows still refer to the row by a foreign key.',
  MISSING_PARTITION: 'The table has no partition for the row. Create one.',
  NO_ROOM_FOR_DELETE:
    'A delete with only its key must leave a deleted row, which the table forbids. Let its other columns take nulls.',
};

/** For a good row that the table cannot take until it, or another table, changes. */
export function parkedRow(code: keyof typeof MESSAGES, detail: string): Outage {
  return new Outage(code, MESSAGES[code], { detail });
}
