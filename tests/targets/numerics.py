"""Keeps NumPy, SciPy and OpenBLAS's threads busy."""

import numpy
import scipy.fft
import scipy.linalg
import scipy.optimize
import scipy.sparse.linalg

from reporting import report


def compute():
    while True:
        matrix @ matrix
        numpy.linalg.inv(matrix)
        numpy.sort(matrix, axis=None)
        scipy.linalg.svd(matrix[:150, :150])
        scipy.fft.fft2(matrix)
        scipy.optimize.minimize(scipy.optimize.rosen, matrix[0, :8], method="L-BFGS-B")
        scipy.sparse.linalg.spsolve(sparse, matrix[0])


matrix = numpy.random.default_rng(1).random((400, 400))
sparse = scipy.sparse.csc_matrix(numpy.where(matrix > 0.97, matrix, 0) + numpy.eye(400))
report()
compute()
