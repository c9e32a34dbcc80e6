¤
¸¤
.
Identity

input"T
output"T"	
Ttype
C
Placeholder
output"dtype"
dtypetype"
shapeshape:
-
Sqrt
x"T
y"T"
Ttype:

2"serve*2.19.18ó
d
xPlaceholder*'
_output_shapes
:ÿÿÿÿÿÿÿÿÿ*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
@
y_1Sqrtx*
T0*'
_output_shapes
:ÿÿÿÿÿÿÿÿÿ
D
yIdentityy_1*
T0*'
_output_shapes
:ÿÿÿÿÿÿÿÿÿ"Ñ*q
serving_default^

xÿÿÿÿÿÿÿÿÿ
x:0
yÿÿÿÿÿÿÿÿÿ
y:0tensorflow/serving/predict