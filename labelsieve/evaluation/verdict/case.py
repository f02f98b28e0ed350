from labelsieve.evaluation.verdict.inputs import Detector, VerdictInput

Case, Clean = VerdictInput, Detector
