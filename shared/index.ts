/** The package's public interface, for custom steps and sinks. */

export {
  type CustomSink,
  type CustomSinkContext,
  type CustomStep,
  type CustomStepContext,
  defineSink,
  defineStep,
  type Fields,
  type Options,
} from './extensions/api.ts';
export { Decimal, type Rounding } from './values/decimal.ts';
export type { Column, DataType, Value } from './values/types.ts';
