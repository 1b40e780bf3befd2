import variant from '@jitl/quickjs-singlefile-mjs-release-sync';
import {
  newQuickJSWASMModuleFromVariant,
  newVariant,
  type QuickJSContext,
  type QuickJSHandle,
  type QuickJSSyncVariant,
} from 'quickjs-emscripten-core';
import { LIMITS } from '../limits.ts';

/** `spent` means that the sandbox hit a limit or crashed, and must not be used again. */
export type Answer =
  { readonly text: string } | { readonly error: string; readonly spent?: 'time' | 'memory' };

const PAGES_PER_MEGABYTE = 16;
/** What the QuickJS build asks for at its start. */
const INITIAL_MEGABYTES = 16;
const STACK_BYTES = 256 * 1024;

// Node's types leave out WebAssembly unless the DOM's are loaded too.
declare const WebAssembly: { Memory: new (limits: { initial: number; maximum: number }) => never };

/**
 * QuickJS in a WebAssembly instance of its own, holding one function from text to text. The code inside
 * is given no function of ours, so it has no files, network, timers or modules, and sees no other UDF.
 */
export class Sandbox {
  readonly #context: QuickJSContext;
  #function: QuickJSHandle | undefined;
  #deadlineMs = 0;

  private constructor(context: QuickJSContext) {
    this.#context = context;
    context.runtime.setMaxStackSize(STACK_BYTES);
    context.runtime.setInterruptHandler(() => performance.now() > this.#deadlineMs);
  }

  /** Nothing in it needs disposing: dropping the sandbox drops its whole memory. */
  static async create(): Promise<Sandbox> {
    // QuickJS's own memory limit does not count small allocations in this build. This one cannot be passed.
    const wasmMemory = new WebAssembly.Memory({
      initial: INITIAL_MEGABYTES * PAGES_PER_MEGABYTE,
      maximum: LIMITS.sandboxMegabytes * PAGES_PER_MEGABYTE,
    });
    const emscriptenModule = { print() {}, printErr() {} };
    const base = variant as unknown as QuickJSSyncVariant;
    const engine = await newQuickJSWASMModuleFromVariant(
      newVariant(base, { wasmMemory, emscriptenModule: emscriptenModule as object }),
    );
    return new Sandbox(engine.newContext());
  }

  /** Evaluates the source of the function that `call` will run. */
  load(source: string): Answer {
    return this.#guarded(() => {
      const result = this.#context.evalCode(source, 'udf', { type: 'global' });
      if (result.error) return this.#failure(result.error);
      this.#function = result.value;
      return { text: '' };
    });
  }

  call(input: string): Answer {
    const context = this.#context;
    return this.#guarded(() => {
      const result = context
        .newString(input)
        .consume((argument) =>
          context.callFunction(this.#function ?? context.undefined, context.undefined, argument),
        );
      return result.error
        ? this.#failure(result.error)
        : { text: result.value.consume((value) => context.getString(value)) };
    });
  }

  #guarded(work: () => Answer): Answer {
    this.#deadlineMs = performance.now() + LIMITS.callMilliseconds;
    try {
      return work();
    } catch (error) {
      // The host's stack ran out first, or the engine aborted. Either leaves its memory in an unknown state.
      return { error: String(error), spent: 'memory' };
    }
  }

  #failure(handle: QuickJSHandle): Answer {
    if (performance.now() > this.#deadlineMs) return { error: 'interrupted', spent: 'time' };
    const error = handle.consume((own) => this.#context.getString(own)).slice(0, 1000);
    // Without memory for an error object, QuickJS throws null.
    const isOutOfMemory = /^(null|)$|out of memory/.test(error);
    return { error, spent: isOutOfMemory ? 'memory' : undefined };
  }
}
