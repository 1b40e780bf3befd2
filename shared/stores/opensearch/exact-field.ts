import { Misfit } from '../../core/errors.ts';

interface Mapping {
  readonly type?: string;
  readonly index?: boolean;
  readonly ignore_above?: number;
  readonly properties?: Readonly<Record<string, Mapping>>;
  readonly fields?: Readonly<Record<string, Mapping>>;
}

/** By index, of which an alias has several. */
export type IndexMappings = Readonly<Record<string, { readonly mappings: Mapping }>>;

export interface ExactField {
  readonly name: string;
  /** Longer text is stored, but cannot be found. */
  readonly maxLength: number;
}

const EXACT =
  /^(keyword|constant_keyword|wildcard|boolean|byte|short|integer|long|unsigned_long|(half_|scaled_)?float|double|date|date_nanos|ip)$/;

/** Where to search for a field's whole value. @throws Misfit if a search could only miss. */
export function exactField(indices: IndexMappings, field: string): ExactField {
  if (field === '_id') return { name: field, maxLength: Infinity };
  const found = Object.values(indices).map(({ mappings }) => exactIn(mappings, field));
  const name = found[0]?.name;
  if (name && found.every((own) => own?.name === name))
    return { name, maxLength: Math.min(...found.map((own) => own?.maxLength ?? 0)) };
  throw new Misfit(
    'UNSEARCHABLE_FIELD',
    `The index cannot find whole values of "${field}". Map it as a keyword, number, date or boolean, outside any nested type.`,
  );
}

function exactIn(root: Mapping, field: string): ExactField | undefined {
  const mapping = field
    .split('.')
    .reduce<Mapping | undefined>(
      (outer, name) => (outer?.type === 'nested' ? undefined : outer?.properties?.[name]),
      root,
    );
  const candidates: [string, Mapping | undefined][] = [
    [field, mapping],
    ...Object.entries(mapping?.fields ?? {}).map(([name, own]): [string, Mapping] => [
      `${field}.${name}`,
      own,
    ]),
  ];
  const [name, exact] =
    candidates.find(([, own]) => EXACT.test(own?.type ?? '') && own?.index !== false) ?? [];
  return name ? { name, maxLength: exact?.ignore_above ?? Infinity } : undefined;
}
