—
éÕ
,
Exp
x"T
y"T"
Ttype:

2
.
Identity

input"T
output"T"	
Ttype
0
Neg
x"T
y"T"
Ttype:
2
	
C
Placeholder
output"dtype"
dtypetype"
shapeshape:"serve*2.19.18µ
d
xPlaceholder*'
_output_shapes
:ÿÿÿÿÿÿÿÿÿ*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
?
ExpExpx*
T0*'
_output_shapes
:ÿÿÿÿÿÿÿÿÿ
A
y_1NegExp*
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