/** The package's public interface, for custom steps and sinks. */

export { Decimal, type Rounding } from './core/values/decimal.ts';
export type { Column, DataType, Value } from './core/values/types.ts';
export {
  type CustomSink,
  type CustomSinkContext,
  type CustomStep,
  type CustomStepContext,
  defineSink,
  defineStep,
  type Fields,
  type Options,
} from './stores/extensions/api.ts';
