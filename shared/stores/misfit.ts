import { Outage } from '../core/errors.ts';

/**
 * The store answers, but a table or a query does not fit the Flow, and waiting will not mend that.
 * Rows are parked as for any outage. A check before saving reports it as a problem, not as a warning.
 */
export class Misfit extends Outage {}
