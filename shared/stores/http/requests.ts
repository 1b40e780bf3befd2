import type { Shape } from '../../core/changes/change.ts';
import { mayLackColumns } from '../../core/changes/partial-rows.ts';
import { Misfit, RowError } from '../../core/errors.ts';
import { suggestion } from '../../core/suggest.ts';
import { valueText } from '../../core/values/text.ts';
import { columnIndex, isNested } from '../../core/values/types.ts';
import { cellJson, documentJson } from '../documents/json.ts';
import { availableSchema, type Cell, cellsOf, nested } from '../documents/tree.ts';
import type { HttpRequest } from '../network/http-client.ts';
import { wellFormed } from '../row-errors.ts';
import { digestOf, type Identified, ROW_ID_FIELD } from '../row-ids.ts';
import type { HttpSinkSettings } from './settings.ts';
import { fillTemplate, templateFields } from './url-template.ts';

/** A row as it is sent. */
export interface Item extends Identified {
  readonly path: string;
  readonly body: string | undefined;
}

const MAX_BATCH_BYTES = 1_000_000;
const CONTENT_TYPES = { json: 'application/json', form: 'application/x-www-form-urlencoded' };

/** @throws Misfit if whole rows lack a field of the URL. */
export function requireUrlFields(shape: Shape, { urlParams }: HttpSinkSettings): void {
  const missing = templateFields(urlParams).find((name) => columnIndex(shape.columns, name) < 0);
  if (missing === undefined || mayLackColumns(shape)) return;
  const hint = suggestion(
    missing,
    shape.columns.map(({ name }) => name),
  );
  throw new Misfit('MISSING_COLUMN', `urlParams has "${missing}", which the Flow does not produce.${hint}`);
}

/** @throws RowError if the row cannot be sent as it is. */
export function itemOf(row: Identified, shape: Shape, tablePath: string, settings: HttpSinkSettings): Item {
  const cells = cellsOf(shape, row.change.values);
  const rest = fillTemplate(settings.urlParams, (name) => urlText(cells, name, shape));
  const path = tablePath + (/^($|[/?])/.test(rest) ? rest : `/${rest}`);
  if (settings.method !== 'get') {
    const body = settings.body === 'form' ? formOf(cells) : jsonOf(cells, row.id, shape, settings);
    return { ...row, path, body };
  }
  const query = settings.body === 'form' ? `${path.includes('?') ? '&' : '?'}${formOf(cells)}` : '';
  return { ...row, path: path + query, body: undefined };
}

function urlText(cells: readonly Cell[], name: string, { others }: Shape): string | null {
  const cell = cells[columnIndex(cells, name)];
  if (cell || others === 'null') return cell ? textOf(cell) : null;
  throw new RowError(
    'BAD_URL_VALUE',
    `The change has no "${name}" for the URL. Use only keys in urlParams, or have the source send whole rows.`,
  );
}

function textOf({ name, value, type }: Cell): string | null {
  return value === null ? null : wellFormed(valueText(value, type), name);
}

/** A form has no null, so such a field is left out. */
function formOf(cells: readonly Cell[]): string {
  const form = new URLSearchParams();
  for (const cell of cells) if (cell.value !== null) form.append(cell.name, textOf(cell) ?? '');
  return form.toString();
}

function jsonOf(cells: readonly Cell[], id: string, shape: Shape, settings: HttpSinkSettings): string {
  const { schema, values, batchSize } = settings;
  const fitted = schema && mayLackColumns(shape) ? availableSchema(schema, cells) : schema;
  const idCells: Cell[] = batchSize > 1 ? [{ name: ROW_ID_FIELD, type: { kind: 'string' }, value: id }] : [];
  const leaf = (cell: Cell): string =>
    values === 'typed' || (schema && isNested(cell.type))
      ? wellFormed(cellJson(cell), cell.name)
      : JSON.stringify(textOf(cell));
  return documentJson([...nested(cells, fitted), ...idCells], leaf);
}

/** The rows of each request, in the order of their first rows. */
export function inBatches(items: readonly Item[], batchSize: number): Item[][] {
  const batches: Item[][] = [];
  const open = new Map<string, { items: Item[]; bytes: number }>();
  for (const item of items) {
    const bytes = Buffer.byteLength(item.body ?? '') + 1;
    let batch = open.get(item.path);
    if (!batch || batch.items.length === batchSize || batch.bytes + bytes > MAX_BATCH_BYTES) {
      batch = { items: [], bytes: 1 };
      open.set(item.path, batch);
      batches.push(batch.items);
    }
    batch.items.push(item);
    batch.bytes += bytes;
  }
  return batches;
}

export function requestOf(items: readonly Item[], settings: HttpSinkSettings): HttpRequest {
  const [first] = items as [Item];
  const own = Object.entries(settings.headers).map(([name, value]) => [name.toLowerCase(), value]);
  return {
    method: settings.method.toUpperCase(),
    path: first.path,
    headers: {
      ...(first.body !== undefined && { 'content-type': CONTENT_TYPES[settings.body] }),
      ...Object.fromEntries(own),
      'idempotency-key': items.length === 1 ? first.id : digestOf(items.map(({ id }) => id)),
    },
    body: settings.batchSize > 1 ? `[${items.map(({ body }) => body).join(',')}]` : first.body,
    timeoutMs: settings.timeoutSeconds * 1000,
  };
}
