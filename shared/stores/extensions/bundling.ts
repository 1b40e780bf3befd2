/** What the local runtime and the deployment agree on when they bundle an extension. */

/** The name by which an extension imports the public interface. */
export const PACKAGE_NAME = 'wormhole-serverless';

/** Where a function's bundle holds its extensions, as `NAME.mjs`. */
export const EXTENSIONS_FOLDER = 'extensions';

/** CommonJS dependencies call `require` for Node's own modules, which an ES module lacks. */
export const REQUIRE_SHIM =
  "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);";
