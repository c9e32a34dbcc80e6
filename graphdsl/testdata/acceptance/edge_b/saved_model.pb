ó
£è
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
C
Placeholder
output"dtype"
dtypetype"
shapeshape:
,
Sin
x"T
y"T"
Ttype:

2
<
Sub
x"T
y"T
z"T"
Ttype:
2	"serve*2.19.18˚
d
xPlaceholder*'
_output_shapes
:ˇˇˇˇˇˇˇˇˇ*
dtype0*
shape:ˇˇˇˇˇˇˇˇˇ
?
SinSinx*
T0*'
_output_shapes
:ˇˇˇˇˇˇˇˇˇ
?
ExpExpx*
T0*'
_output_shapes
:ˇˇˇˇˇˇˇˇˇ
F
y_1SubSinExp*
T0*'
_output_shapes
:ˇˇˇˇˇˇˇˇˇ
D
yIdentityy_1*
T0*'
_output_shapes
:ˇˇˇˇˇˇˇˇˇ"—*q
serving_default^

xˇˇˇˇˇˇˇˇˇ
x:0
yˇˇˇˇˇˇˇˇˇ
y:0tensorflow/serving/predict