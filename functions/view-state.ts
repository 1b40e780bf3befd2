import { Outage } from '../shared/core/errors.ts';
import { PLATFORM_STATE } from '../shared/spec/view.ts';
import type { Connect } from '../shared/stores/connections.ts';
import type { InState } from '../shared/stores/view-state.ts';

export interface StateDatabase {
  readonly url: string;
  readonly secretArn: string;
  /** It has secrets of its own, so that no instance and no SQL can name this password. */
  readonly connect: Connect;
}

/** Each waits 5 s. A paused Aurora takes about 15 s to resume, and the API has to answer within 29 s. */
const CONNECTION_TRIES = 4;

const NO_DATABASE = new Outage(
  'NO_VIEW_STATE',
  'This environment has no database for the state of views. Deploy it with stores.viewState.',
  { storeDown: true },
);

/** Sends the platform's own instance to the environment's Aurora, and every other to `connect`. */
export function withViewState(connect: Connect, state: StateDatabase | undefined): Connect {
  return async (instance, database) => {
    if (instance !== PLATFORM_STATE) return connect(instance, database);
    if (!state) throw NO_DATABASE;
    const aurora = { ...instance, url: state.url, password: { secret: state.secretArn } };
    const store = await state.connect(aurora, database);
    const { viewState } = store;
    return { ...store, viewState: viewState && ((view) => awaitingResume(viewState(view))) };
  };
}

/** Only a transaction whose work has not begun is tried again, since any other may have been committed. */
function awaitingResume(inState: InState): InState {
  return async (access, work) => {
    for (let tries = 1; ; tries++) {
      let hasBegun = false;
      try {
        return await inState(access, (transaction) => {
          hasBegun = true;
          return work(transaction);
        });
      } catch (error) {
        if (hasBegun || !isUnanswered(error) || tries === CONNECTION_TRIES) throw error;
      }
    }
  };
}

/** A transient fault has retries of its own. */
function isUnanswered(error: unknown): boolean {
  return error instanceof Outage && error.code === 'STORE_UNREACHABLE' && !error.transient;
}
