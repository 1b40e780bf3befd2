/** What a store promises. Validation, the contract suite and the store's page of the manual all read it. */
export interface StoreProfile {
  readonly title: string;
  /** The first is the default. */
  readonly modes: readonly ['upsert' | 'append', ...('upsert' | 'append')[]];
  /** An upsert is guarded inside the store, so that order does not matter. If not, the receiver has to see to that. */
  readonly converges: boolean;
  /** What a redelivered row does to an append. */
  readonly appends: 'exactlyOnce' | 'atLeastOnce';
  /** Its sink has `compare`, for previews, verify Jobs and updates that leave a column unchanged. */
  readonly readsBack: boolean;
  /** How an instance's URL is written. */
  readonly url: string;
  /** What parts 3 and 4 of a namespace name. */
  readonly namespace: string;
  /** A sentence or two on how it keeps its promise. */
  readonly guarantee: string;
  readonly testedAgainst: string;
  readonly notTestedAgainst: string;
}
