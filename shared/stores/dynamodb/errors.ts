import { codeOf, Misfit, messageOf, Outage, RowError } from '../../core/errors.ts';

export function isNamed(error: unknown, name: string): boolean {
  return error instanceof Error && error.name === name;
}

export function dynamoFailure(error: unknown, store: string): Outage | RowError {
  if (error instanceof Outage) return error;
  const [name, detail] = [error instanceof Error ? error.name : 'Error', messageOf(error)];
  if (name === 'ValidationException') return refusal(detail, store);
  if (name === 'ResourceNotFoundException')
    return new Misfit('MISSING_TABLE', `The table does not exist in ${store}. Create it.`, { detail });
  if (name === 'AccessDeniedException')
    return new Misfit('ACCESS_DENIED', `The platform's role may not use this table of ${store}. Allow it.`, {
      detail,
    });
  if (/Throughput|Throttling|RequestLimit/.test(name))
    return new Outage('THROTTLED', `${store} is throttling requests. Raise the table's capacity.`, {
      detail,
    });
  if (/^(Abort|Timeout)Error$/.test(name) && !codeOf(error))
    return new Outage('TIMEOUT', `${store} did not answer in time.`, { detail, storeDown: true });
  const code = codeOf(error);
  if (code && /^[A-Z_]+$/.test(code))
    return new Outage('UNREACHABLE', `${store} cannot be reached (${code}).`, {
      detail,
      transient: true,
      storeDown: true,
    });
  return new Outage('DYNAMODB_ERROR', `A request to ${store} failed with ${name}.`, {
    detail,
    transient: name === 'TransactionConflictException',
  });
}

function refusal(detail: string, store: string): Outage | RowError {
  if (/item size.* exceeded/i.test(detail))
    return new RowError('TOO_LARGE', 'The row is over 400 KB. Leave out its largest columns.', detail);
  if (/secondary index key.*empty/is.test(detail))
    return new RowError('BAD_VALUE', 'A column that is the key of an index is empty. Make it null.', detail);
  return new Outage('REFUSED', `${store} refused a request. The parked batch has its message.`, { detail });
}
