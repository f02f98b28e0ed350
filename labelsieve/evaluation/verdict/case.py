from labelsieve.evaluation.verdict.inputs import Detector, VerdictInput

Case = VerdictInput
Clean = Detector
