import { Outage } from '../../shared/errors.ts';
import type { Secrets } from '../../shared/ports.ts';

/** The secret `dw` is the environment variable `WORMHOLE_SECRET_DW`. */
export class LocalSecrets implements Secrets {
  /** The passwords that the current manifest had in its URLs. */
  fromManifest: ReadonlyMap<string, string> = new Map();

  async read(name: string): Promise<string> {
    const variable = `WORMHOLE_SECRET_${name.toUpperCase().replaceAll('-', '_')}`;
    const value = this.fromManifest.get(name) ?? process.env[variable];
    if (value !== undefined) return value;
    throw new Outage(
      'NO_SECRET',
      `The secret "${name}" is not set. Put it in the environment variable ${variable}.`,
      {
        storeDown: true,
      },
    );
  }
}
