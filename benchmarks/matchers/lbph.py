"""OpenCV's LBPH at its defaults. Run by a Python that has opencv-contrib-python-headless.

Reads faces as .npy on stdin. Writes their histograms, or with a count, times `predict` instead.
"""

import io
import sys
import time

import cv2
import numpy as np


def main() -> None:
    cv2.setNumThreads(1)
    faces = list(np.load(io.BytesIO(sys.stdin.buffer.read())))
    model = cv2.face.LBPHFaceRecognizer_create()
    if len(sys.argv) == 1:
        model.train(faces, np.arange(len(faces)))
        answer = np.vstack(model.getHistograms())
    else:
        shots = int(sys.argv[1])
        model.train([faces[at % len(faces)] for at in range(shots)], np.arange(shots))
        started = time.process_time()
        for face in faces[:5]:
            model.predict(face)
        answer = np.array((time.process_time() - started) / 5)
    np.save(written := io.BytesIO(), answer)
    sys.stdout.buffer.write(written.getvalue())


if __name__ == "__main__":
    main()
