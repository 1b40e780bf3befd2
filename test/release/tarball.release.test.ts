import { tarballIn } from './install.ts';
import { installedPackage } from './suite.ts';

installedPackage(tarballIn);
