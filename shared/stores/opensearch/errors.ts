import { Misfit, Outage, RowError } from '../../core/errors.ts';

/** The store's account of an error. Its reason can quote a row. */
export interface Fault {
  readonly type?: string;
  readonly reason?: string;
  readonly caused_by?: Fault;
}

const BUSY = new Set([429, 502, 503, 504]);
const MISFITS = new Map([
  ['index_not_found_exception', 'Create the index, or set createIndex: true on the sink.'],
  ['strict_dynamic_mapping_exception', "Add the Flow's columns to the index's mapping."],
]);
const FIXES = new Map([
  [401, "Check the instance's user and the secret that holds its password or API key."],
  [403, 'Grant the user or role what it lacks, or lift the block on the index.'],
  [413, 'The request is larger than it takes.'],
  [429, 'It is overloaded, or its disk is full.'],
]);

/** The reasons that blame a document's own values. Most name the field. */
const BAD_DOCUMENTS = [
  /^(?:\[\d+:\d+\] )?(?:failed to parse field|object mapping for) \[(.+?)\]/,
  /^Document contains at least one immense term in field="(.+?)"/,
  /^mapper \[(.+?)\] cannot be changed from type/,
  /^can't merge a non object mapping \[(.+?)\]/,
  /^Limit of mapping depth \[\d+\] has been exceeded due to object field \[(.+?)\]/,
  /^Could not dynamically add mapping for field .* Existing mapping for \[(.+?)\] must be of type object/s,
  /^The depth of the field has exceeded/,
  /^field name cannot /,
];

export function faultIn(body: string): Fault {
  try {
    const { error } = JSON.parse(body);
    if (typeof error?.type === 'string') return error;
  } catch {
    // A proxy answers in HTML or plain text.
  }
  return { reason: body.slice(0, 1000) };
}

export function serverOutage(status: number, fault: Fault): Outage {
  const type = /^\w{1,80}$/.test(fault.type ?? '') ? fault.type : undefined;
  const misfit = MISFITS.get(type ?? '');
  const fix = misfit ?? FIXES.get(status) ?? 'The parked batch has its message.';
  const message = `The search cluster answered ${status}${type ? ` (${type})` : ''}. ${fix}`;
  return new (misfit ? Misfit : Outage)(`OPENSEARCH_${type?.toUpperCase() ?? status}`, message, {
    transient: BUSY.has(status),
    storeDown: status === 401,
    mayBeRows: status === 413 || status === 400,
    detail: JSON.stringify(fault),
  });
}

/** What becomes of one document that a bulk request did not write. */
export function itemFailure(status: number, fault: Fault, fields: readonly string[]): RowError | Outage {
  const reasons = [fault.reason ?? '', fault.caused_by?.reason ?? ''];
  const match = BAD_DOCUMENTS.flatMap((pattern) => reasons.map((reason) => pattern.exec(reason))).find(
    Boolean,
  );
  if (status !== 400 || !match) return serverOutage(status, fault);
  const [, named = ''] = match;
  // Below a JSON column, the names of fields are a row's own text.
  const field = fields.find((own) => named === own || named.startsWith(`${own}.`));
  return new RowError(
    'BAD_VALUE',
    `${field ? `Field "${field}"` : 'A field'} does not fit the index's mapping. Convert it in a SQL step, or change the mapping.`,
    JSON.stringify(fault),
  );
}
