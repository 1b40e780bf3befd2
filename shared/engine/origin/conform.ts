import { UID_FIELD } from '../../core/row.ts';
import { type Column, isTemporal, isUntyped } from '../../core/values/types.ts';
import { namedType, notFinite } from '../../formats/cell-types.ts';
import type { WithColumns } from '../../formats/loose-rows.ts';
import { settingFor } from '../../spec/mirror.ts';
import type { Source } from '../../spec/source.ts';
import type { OriginColumn } from '../../stores/origin.ts';
import type { Respell } from './spellings.ts';
import { ofElements, respelling, wireSpelling } from './spellings.ts';
import type { StreamColumn, StreamForm } from './stream-form.ts';

/** Gives an origin's values the types and the spellings that they have in the stream. */

export interface Conformed {
  readonly column: Column;
  /** Its place among the origin's columns, or -1 for one that is always null. */
  readonly from: number;
  /** The source's mask will hash it. */
  readonly isHashed?: boolean;
  /** Absent if the text stays as it is. */
  readonly respell?: Respell;
  /** The column to take instead for a value that its type does not have. */
  readonly standIn?: (text: string) => Column | undefined;
}

type Spelling = Pick<Conformed, 'column' | 'respell'>;

const CONNECT_FORMATS = ['debezium', 'connect'];

export function conform(
  columns: readonly OriginColumn[],
  source: Source & WithColumns,
  form: StreamForm | undefined,
  isHashed: (column: string) => boolean,
): Conformed[] {
  const isConnect = CONNECT_FORMATS.includes(source.format);
  const untyped = [...(form?.columns.values() ?? [])].find(
    ({ sentAs }) => isUntyped(sentAs) && sentAs !== 'untyped-base64' && form && lacksSchema(form),
  )?.sentAs;
  const conformed = columns.flatMap((own, from): Conformed[] => {
    const sent = form?.columns.get(own.name.toLowerCase());
    if (form?.isComplete && !sent) return [];
    if (isHashed(own.name))
      return [{ from, isHashed: true, ...asText(own, isConnect ? wireSpelling(own) : undefined) }];
    const pin = own.element ? undefined : namedType(settingFor(source.columns, own.name) ?? '');
    const wanted: StreamColumn | undefined =
      sent && sent.type.kind !== 'null'
        ? sent
        : pin
          ? { name: own.name, type: { kind: pin.kind }, sentAs: pin.sentAs, texts: [] }
          : untyped && own.unit && { name: own.name, type: { kind: 'decimal' }, sentAs: untyped, texts: [] };
    const spelling = spellingOf(own, wanted ?? { ...own, texts: [] });
    return [{ from, ...spelling, standIn: standInFor(spelling.column) }];
  });
  const uid = form?.columns.get(UID_FIELD);
  const lacksUid = uid && !conformed.some(({ column }) => column.name.toLowerCase() === UID_FIELD);
  return lacksUid ? [...conformed, { from: -1, column: plain(uid) }] : conformed;
}

/** With a schema, only a bigint of MySQL's is marked as being without a type. */
function lacksSchema({ columns }: StreamForm): boolean {
  return [...columns.values()].some(({ type, sentAs }) => isUntyped(sentAs) && type.kind !== 'long');
}

function plain({ name, type, sentAs }: Column): Column {
  return { name, type, sentAs };
}

function asText({ name }: OriginColumn, respell: Conformed['respell']): Spelling {
  return { column: { name, type: { kind: 'string' } }, respell };
}

function spellingOf(own: OriginColumn, wanted: StreamColumn): Spelling {
  return {
    column: { ...plain(wanted), name: own.name },
    respell: own.element ? ofElements(own, wanted) : respelling(own, wanted),
  };
}

/** The same as those that the formats of changes choose. */
function standInFor(column: Column): Conformed['standIn'] {
  const instead = (
    kind: 'string' | 'double' | 'decimal',
    fits: (text: string) => boolean,
  ): Conformed['standIn'] => {
    const other: Column = { ...column, type: { kind }, ...(kind === 'decimal' && { sentAs: undefined }) };
    return (text) => (fits(text) ? other : undefined);
  };
  if (isTemporal(column.type)) return instead('string', (text) => text.endsWith('infinity'));
  if (column.type.kind === 'decimal') return instead('double', (text) => notFinite(text) !== undefined);
  if (column.type.kind !== 'long') return undefined;
  return instead('decimal', (text) => text.length > 18 && /^\d+$/.test(text) && BigInt(text) >= 2n ** 63n);
}
