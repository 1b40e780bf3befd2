import type { Schema } from '../core/changes/change.ts';
import type { Previous } from '../core/changes/moved-keys.ts';
import { at, getOrCreate } from '../core/collections.ts';
import { columnIndex } from '../core/values/types.ts';
import { type Renames, renamedAmong } from '../spec/renames.ts';
import { type DecodedMessage, schemaOf } from './decoded.ts';

/** Gives the messages of one table the present names of their columns. */
export function renamer(renames: Renames): (message: DecodedMessage) => DecodedMessage {
  const known = new WeakMap<Schema, { columns: Schema; sentAs: ReadonlyMap<string, string> }>();
  const translate = (sent: Schema): { columns: Schema; sentAs: ReadonlyMap<string, string> } => {
    const names = renamedAmong(
      sent.map(({ name }) => name),
      renames,
    );
    return {
      columns: schemaOf(
        sent.map((column, index) => ({ ...column, name: at(names, index) })),
        sent.absent,
      ),
      sentAs: new Map(names.map((name, index) => [name, at(sent, index).name])),
    };
  };
  return (message) => {
    const { columns, sentAs } = getOrCreate(known, message.columns, () => translate(message.columns));
    if (columns === message.columns) return message;
    const { previous, keyNames } = message;
    const present = (name: string): string => columns[columnIndex(message.columns, name)]?.name ?? name;
    return {
      ...message,
      columns,
      previous: previous?.map((own) => own && underNames(own, sentAs)),
      keyNames: keyNames && (() => keyNames()?.map(present)),
    };
  };
}

function underNames(previous: Previous, sentAs: ReadonlyMap<string, string>): Previous {
  return {
    has: (name) => previous.has(sentAs.get(name) ?? name),
    get: (name) => previous.get(sentAs.get(name) ?? name),
  };
}
