import { codeOf } from '../../shared/core/errors.ts';
import { UsageError } from '../errors.ts';

interface PortChoice {
  readonly chosen: number | undefined;
  readonly usual: number;
  /** The flag by which the user chooses. */
  readonly flag: string;
}

/** Listens on the chosen port. Without one, on the usual port, or on any free one if that is taken. */
export async function listenOnPort<Server>(
  { chosen, usual, flag }: PortChoice,
  listen: (port: number) => Promise<Server>,
): Promise<Server> {
  try {
    return await listen(chosen ?? usual);
  } catch (error) {
    if (codeOf(error) !== 'EADDRINUSE') throw error;
    if (chosen === undefined) return listen(0);
    throw new UsageError(`Port ${chosen} is in use. Choose another with ${flag}.`);
  }
}
