import { Validations } from 'aws-cdk-lib';
import type { IConstruct } from 'constructs';

/** Gives cdk-nag the reason why each of these AwsSolutions rules does not apply within a construct. */
export function acknowledge(scope: IConstruct, reasons: Readonly<Record<string, string>>): void {
  for (const [rule, reason] of Object.entries(reasons))
    Validations.of(scope).acknowledge({ id: `AwsSolutions-${rule}`, reason });
}
