¿
Ï»
D
AddV2
x"T
y"T
z"T"
Ttype:
2	€
.
Identity

input"T
output"T"	
Ttype
C
Placeholder
output"dtype"
dtypetype"
shapeshape:"serve*2.19.18÷
d
xPlaceholder*'
_output_shapes
:ÿÿÿÿÿÿÿÿÿ*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
D
y_1AddV2xx*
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